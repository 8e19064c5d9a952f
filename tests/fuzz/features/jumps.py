"""Switches whose arms may fall through, forward `goto`s, and volatile variables."""

from fuzz.features.feature import Feature


class Jumps(Feature):
    def statement(self):
        self.pick([self.switch, self.switch, self.goto])()

    def change(self):
        kernel = self.kernel
        return f"{self.pick(kernel.values)} += {kernel.value(0)};"

    def switch(self):
        kernel = self.kernel
        labels = [f"case {value}:" for value in range(8)] + ["default:"]
        self.say(f"{{ volatile int subject = ({kernel.small()}) & 7; switch (subject) {{")
        for label in kernel.rng.sample(labels, self.pick([1, 3, 5, 8])):
            self.say(label + " " + self.pick([
                "",
                self.change(),
                f"{self.change()} break;",
                f"{{ {self.change()} break; }}",
                f"if ({kernel.test()}) break; {self.change()}",
            ]))  # fmt: skip
        self.say("; } }")

    def goto(self):
        kernel = self.kernel
        first, second, k = (kernel.name(stem) for stem in ("label", "label", "k"))
        self.say(f"{{ if ({kernel.test()}) goto {self.pick([first, second])}; {self.change()}")
        self.say(f"for (int {k} = 0; {k} < n; {k}++) {{ {self.change()}")
        self.say(f"if ({kernel.test()}) goto {self.pick([first, second])}; }}")
        self.say(f"{self.change()} {first}: {self.change()} {second}:; }}")
