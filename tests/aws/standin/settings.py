"""How unkind the account is."""

import dataclasses

TRANSITIONS = {"*", "instance", "volume", "nat", "image", "snapshot", "efs", "fsx", "mount_target", "modification"}


@dataclasses.dataclass(slots=True)
class Settings:
    # Seconds a call, or a dict by action with "*". Half passes before the call is applied.
    latency: float | dict = 0
    # Seconds for which new EC2 resources, instance profiles and instance states stay unseen.
    lag: float = 0
    page_size: int | None = None
    # Seconds in a passing state, or a dict by the names in TRANSITIONS.
    transition: float | dict = 0
    # Machines still to be had, by "TYPE/ZONE/spot" or "TYPE/ZONE/on-demand", with wildcards and perhaps "/placed".
    capacity: dict = dataclasses.field(default_factory=dict)
    quotas: dict = dataclasses.field(default_factory=dict)
    rate_limits: bool = False
    expired: bool = False
    # Keys, or a dict of keys and values, without which nothing may be created, as by an organisation's policy.
    required_tags: list | dict = dataclasses.field(default_factory=list)
    real_images: bool = False

    def update(self, changes):
        transition = changes.get("transition")
        if isinstance(transition, dict) and not transition.keys() <= TRANSITIONS:
            raise ValueError(f"the kinds of transition are {sorted(TRANSITIONS)}")
        for name, value in changes.items():
            setattr(self, name, getattr(Settings(), name) if value is None else value)

    def latency_of(self, action):
        return _pick(self.latency, action)

    def transition_of(self, kind):
        if kind == "modification":
            # A volume has its new size at once, but is optimised for hours, and cannot be changed again until then.
            return self.transition.get(kind, 6 * 3600) if isinstance(self.transition, dict) else 6 * 3600
        return _pick(self.transition, kind)


def _pick(setting, key):
    return setting.get(key, setting.get("*", 0)) if isinstance(setting, dict) else setting
