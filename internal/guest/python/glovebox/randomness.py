"""The secrets and seeds that forks of one process would otherwise share."""

import gc
import os
import random
import sys
from typing import Any

_LARGEST_CHOSEN_SEED = 1 << 64

# Those that libraries made as they loaded, such as SymPy's, or a default argument in scikit-learn.
_generators: list[random.Random] = []
_bit_generators: list[Any] = []


def find_generators() -> None:
    """Note the generators that a template's libraries keep for themselves."""
    numpy_random = sys.modules.get("numpy.random")
    own = random.random.__self__, numpy_random and numpy_random.get_bit_generator()  # type: ignore[attr-defined]
    bit_generators = set(numpy_random.BitGenerator.__subclasses__() if numpy_random else ())
    for each in gc.get_objects():
        if type(each) is random.Random and each not in own:
            _generators.append(each)
        elif type(each) in bit_generators and each not in own and _has_secret_seed(each):
            _bit_generators.append(each)


def _has_secret_seed(bits: Any) -> bool:
    return bool(bits.seed_seq and bits.seed_seq.entropy > _LARGEST_CHOSEN_SEED)


def renew() -> None:
    """Replace them. The module random does so itself."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(memoryview(os.urandom(32)).cast("I").tolist())
    for generator in _generators:
        generator.seed()
    for bits in _bit_generators:
        bits.state = type(bits)().state
    if process := sys.modules.get("multiprocessing.process"):
        process.current_process().authkey = os.urandom(32)
