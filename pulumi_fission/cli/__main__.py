from pulumi_fission.cli import main

main(prog_name="pulumi-fission")
