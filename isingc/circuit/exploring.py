def element_values(op):
    return None


def joint_values(ops):
    return None
