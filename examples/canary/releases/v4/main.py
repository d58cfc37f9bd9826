def main():
    return "Hello from v4\n"
