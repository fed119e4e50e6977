from tests.support.routes import ALL, route

PAGES = {
    "tissue": route("project", get=ALL),
    "tissue-frame": route("frame", get=ALL),
    "tissue-heat-map": route("frame", post=ALL),
    "tissue-similar": route("frame", post=ALL),
}
API = {
    "api-tissue-classify": route("frame", post=ALL),
    "api-tissue-similar": route("frame", post=ALL),
    "api-tissue-heat-map": route("frame", post=ALL),
}


def rows(hospital):
    return {}
