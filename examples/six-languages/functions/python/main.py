import os


def main() -> str:
    return f"{os.environ['GREETING']} from Python\n"
