def main() -> str:
    return "Hello from Fission!\n"
