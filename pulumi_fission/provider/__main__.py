from pulumi_fission.provider.main import main

main()
