"""Loops that work-items leave at different times, and whose counter is used afterwards."""

from fuzz.features.feature import Feature


class Searches(Feature):
    def statement(self):
        kernel, k, seen = self.kernel, self.kernel.name("k"), self.kernel.name("u")
        self.say(f"int {k} = {self.pick(['0', 'r', 'item & 3'])}, {seen} = 0;")
        with kernel.block(f"for (; {k} < {self.pick('nm')}; {k} += {self.pick('112')})"):
            kernel.counters.append(k)
            key = f"keys[{k} + {self.pick(['0', kernel.small() + ' + 8'])}]"
            found = self.pick([f"{key} == (item & 7)", f"{seen} > 9", kernel.test()])
            steps = [f"if ({found}) break;", f"{seen} += {key};"]
            for step in kernel.rng.sample(steps, 2) if kernel.chance(0.7) else steps[:1]:
                self.say(step)
        kernel.exact.mix(f"{seen} * 100 + {k}")
