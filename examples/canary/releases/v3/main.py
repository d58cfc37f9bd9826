def main():
    return "Hello from v3\n"
