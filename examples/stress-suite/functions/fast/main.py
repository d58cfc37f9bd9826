def main() -> str:
    return "ok\n"
