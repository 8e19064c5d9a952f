"""What a kernel may use beside plain arithmetic, by the names that a `Plan` gives."""

from fuzz.features.carried import Carried
from fuzz.features.counters import Counters
from fuzz.features.flags import Flags
from fuzz.features.images import Images
from fuzz.features.integers import Integers
from fuzz.features.jumps import Jumps
from fuzz.features.maths import Maths
from fuzz.features.memory import Memory
from fuzz.features.pixels import Pixels
from fuzz.features.products import Products
from fuzz.features.quotients import Quotients
from fuzz.features.searches import Searches
from fuzz.features.structs import Structs
from fuzz.features.teamwork import Teamwork

FEATURES = {
    kind.__name__.lower(): kind
    for kind in (
        *(Carried, Counters, Flags, Images, Integers, Jumps),
        *(Maths, Memory, Pixels, Products, Quotients, Searches, Structs, Teamwork),
    )
}
