"""The number theory that plans need."""

import numpy as np
from sympy import isprime

from pbgen.lang import function, inline

from .passes import RADICES

SMALL_PRIMES = tuple(filter(isprime, RADICES))
LARGEST_MODULUS = np.iinfo(np.int32).max  # so that a product fits, and a place takes four bytes


@function
def rough_part(n: int) -> int:
    """What is left of a positive number once all that codelets can take is divided out."""
    for p in SMALL_PRIMES:
        while n % p == 0:
            n //= p
    return n


@function
def is_prime(n: int) -> bool:
    """Also false past the largest modulus."""
    divisor = 2
    while divisor * divisor <= n <= LARGEST_MODULUS:
        if n % divisor == 0:
            return False
        divisor += 1
    return n <= LARGEST_MODULUS


@function
def power(base: int, exponent: int, modulus: int) -> int:
    result = 1
    while exponent > 0:
        result = result * base % modulus if exponent & 1 else result
        base, exponent = base * base % modulus, exponent >> 1
    return result


@inline
def generator_of(p: int) -> int:
    """For a prime such that p - 1 has only small factors."""
    g = 2
    while any((p - 1) % q == 0 and power(g, (p - 1) // q, p) == 1 for q in SMALL_PRIMES):
        g += 1
    return g
