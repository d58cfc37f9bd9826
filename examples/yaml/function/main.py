def main() -> str:
    return "Hello from YAML\n"
