import sys, time, pathlib

pathlib.Path(sys.argv[1], "run/ready").touch()
time.sleep(1e6)
