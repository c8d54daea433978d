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


@function
def is_generator(g: int, p: int) -> bool:
    """Whether no power (p - 1) / q of it is 1, for the primes q that divide p - 1."""
    rest, q = p - 1, 1
    while rest > 1:
        q = q + 1 if q * q < rest else rest
        if rest % q == 0 and power(g, (p - 1) // q, p) == 1:
            return False
        while rest % q == 0:
            rest //= q
    return True


@inline
def generator_of(p: int) -> int:
    g = 2
    while not is_generator(g, p):
        g += 1
    return g
