description: TORQUE, through pbsdsh
fanout: torque
