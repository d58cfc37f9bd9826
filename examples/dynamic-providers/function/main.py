def main() -> str:
    return "Hello from a dynamic provider\n"
