description: Any cluster whose nodes accept ssh without a password
fanout: ssh
