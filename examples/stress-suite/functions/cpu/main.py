from math import isqrt

LIMIT = 5000


def main() -> dict[str, int]:
    primes = sum(all(number % divisor for divisor in range(2, isqrt(number) + 1)) for number in range(2, LIMIT))
    return {"below": LIMIT, "primes": primes}
