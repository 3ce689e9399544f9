"""A stand-in for ib_write_bw and ib_read_lat. Two meet over loopback, and FAULT names what is wrong with the GPU."""

import os
import socket
import sys

flags = dict(word.partition("=")[::2] for word in sys.argv[1:])
fault = os.environ.get("FAULT") if "--use_cuda" in flags else None
if fault == "no-cuda":
    sys.exit(" Unsupported memory type")
if sys.argv[-1].startswith("-"):
    link = socket.create_server(("127.0.0.1", int(flags["--port"]))).accept()[0]
else:
    link = socket.create_connection((sys.argv[-1], int(flags["--port"])))
if fault == "no-gpudirect" or (fault == "no-peermem" and "--use_cuda_dmabuf" not in flags):
    sys.exit("Couldn't allocate MR with error=14\nfailed to create mr\n Couldn't create IB resources")
link.sendall(b"s" if fault == "slow" else b"f")
try:
    other = link.recv(1)
except ConnectionError:
    other = b""
if not other:
    sys.exit("ethernet_read_keys: Couldn't read remote address\n Unable to read from socket/rdma_cm")
if sys.argv[0].endswith("bw"):
    print(" #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]")
    speed = 90 if fault == "slow" or other == b"s" else 390
    print(f" 1048576    20000          391.12             {speed:<7.2f}\t\t 0.046")
else:
    print(" #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]")
    print(" 8       10000          3.01           9.50         3.20     \t       3.22")
print("-" * 87)
