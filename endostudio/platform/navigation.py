"""Apps add their pages to these menus when they load."""

from dataclasses import dataclass, field

from endostudio.platform.permissions import Permission


@dataclass(frozen=True, order=True)
class Link:
    position: int
    title: str
    route: str
    permission: Permission = field(default=Permission.VIEW, compare=False)
    # A tab that only one kind of project has.
    only_for: str = ""


main_menu: list[Link] = []
project_tabs: list[Link] = []
member_tabs: list[Link] = []
