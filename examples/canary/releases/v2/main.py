def main():
    return "Hello from v2\n"
