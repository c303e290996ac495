"""What tests read from a plan."""


def command(planned, name="chat"):
    return " ".join(planned.services[name].argv)


def used(bar):
    return sum(size for parts in bar.services.values() for size in parts.values()) + bar.others
