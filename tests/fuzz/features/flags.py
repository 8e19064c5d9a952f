"""Flags that their own branches assign, bit fields, and offsets that hide their signs."""

from fuzz.features.feature import Feature


class Flags(Feature):
    def statement(self):
        kernel, flag = self.kernel, self.kernel.name("on")
        self.say(f"{self.pick(['bool', 'int'])} {flag} = {kernel.test()};")
        for head in (f"if ({self.pick(['', '!'])}{flag})", "else")[: self.pick([1, 2])]:
            with kernel.block(head):
                self.say(f"{flag} = {self.pick(['0', '1', f'!{flag}', kernel.test()])};")
                kernel.update()
        self.insert_field(flag)
        back = kernel.name("back")
        self.say(f"{self.pick(['int', 'long'])} {back} = -{self.pick('123')};")
        at = self.pick([f"+ {back}", f"* {back}", f"* 3 + {back}"])
        kernel.exact.mix(f"{flag} + 2 * keys[12 + (size_t)(item & 3) {at}]")

    def insert_field(self, flag):
        word, mask = self.kernel.name("word"), self.pick(["7u", "0x3f0u", "0x80000000u"])
        self.say(f"uint {word} = (keys[item & 63] + item) * 2654435761u;")
        kept, new = f"({word} & ~{mask})", f"({self.pick([word, 'item', 'n'])} * 40503u & {mask})"
        self.say(f"if ({flag}) {word} = {self.pick([f'{kept} | {new}', f'{new} + {kept}'])};")
        self.kernel.exact.mix(word)
