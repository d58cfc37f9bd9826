from console_api.cli import main

main(prog_name="fission-console")
