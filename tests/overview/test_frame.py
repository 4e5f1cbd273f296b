from tests.support.browser import check_accessible, screenshots


def test_frame(page, run):
    page.goto("/runs/")
    check_accessible(page)
    screenshots(page, "frame")


def test_problem(visitor):
    visitor.goto("/enter/x/")
    visitor.errors.clear()
    check_accessible(visitor)
    screenshots(visitor, "problem")
