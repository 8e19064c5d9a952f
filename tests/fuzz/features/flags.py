"""Flags that their own branches assign, and offsets whose type hides that they are negative."""

from fuzz.features.feature import Feature


class Flags(Feature):
    def statement(self):
        kernel, flag = self.kernel, self.kernel.name("on")
        self.say(f"{self.pick(['bool', 'int'])} {flag} = {kernel.test()};")
        for head in (f"if ({self.pick(['', '!'])}{flag})", "else")[: self.pick([1, 2])]:
            with kernel.block(head):
                self.say(f"{flag} = {self.pick(['0', '1', f'!{flag}', kernel.test()])};")
                kernel.update()
        back = kernel.name("back")
        self.say(f"{self.pick(['int', 'long'])} {back} = -{self.pick('123')};")
        at = self.pick([f"+ {back}", f"* {back}", f"* 3 + {back}"])
        kernel.exact.mix(f"{flag} + 2 * keys[12 + (size_t)(item & 3) {at}]")
