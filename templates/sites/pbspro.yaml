description: OpenPBS and PBS Pro, through pbsdsh
fanout: pbspro
