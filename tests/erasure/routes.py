PAGES = {}
API = {}


def rows(hospital):
    return {}
