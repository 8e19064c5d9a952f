"""The places at which a feature adds to a kernel."""


class Feature:
    """`declarations` are lines at file scope. `leaf`, if any, gives an exact value."""

    declarations, parameters, leaf = (), "", None
    repeats = (1, 2)

    def __init__(self, kernel):
        self.kernel, self.pick, self.say = kernel, kernel.pick, kernel.say

    def begin(self):
        """Declare variables."""

    def statement(self):
        """Write a statement that may stand anywhere."""
        raise NotImplementedError

    def middle(self):
        """Write the statements that the kernel is sure to have."""
        kernel = self.kernel
        for _ in range(self.pick(self.repeats)):
            k = kernel.name("k")
            loop = f"for (int {k} = 0; {k} <= {self.pick('nmr')}; {k}++)"
            head = self.pick(["", "", "", loop, f"if ({kernel.test()})"])
            with kernel.block(head):
                kernel.counters += [k] * (head == loop)
                self.statement()

    def end(self):
        """Make the variables count towards the result."""

    def arguments(self, setting):
        return []

    def length(self, setting):
        """Of an array that is read at `kernel.nearby()`."""
        return setting.items + 2 * self.kernel.reach
