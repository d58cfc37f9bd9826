def main():
    return "Hello from v1\n"
