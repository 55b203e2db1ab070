description: Pretend nodes on this machine, for trying things out
fanout: local
nodes: 4
