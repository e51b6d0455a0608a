"""Uses the page as a person would, by the names that it shows."""


class User:
    """Each action returns once its result is on the page."""

    def __init__(self, page):
        self.page = page

    def settle(self):
        self.page.wait_for_selector("body[aria-busy=false]")

    def button(self, name, exact=False):
        return self.page.get_by_role("button", name=name, exact=exact).first

    def click(self, name, exact=False):
        self.button(name, exact).click()
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def type(self, field, text):
        self.page.get_by_label(field).fill(text)
        self.press("Enter", "Escape")

    def toggle_breakpoint(self, line):
        self.click(f"Breakpoint on line {line}", exact=True)

    def text(self, selector):
        return " ".join(self.page.locator(selector).first.inner_text().split())

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.page.locator(selector).all_inner_texts()]

    def value(self, expression, part="text"):
        return (
            self.page.get_by_role("group", name=expression, exact=True).first.locator(f".{part}").inner_text()
        )

    @property
    def line(self):
        return int(self.text(".line[aria-current] .gutter"))

    @property
    def who(self):
        return self.text("#values .heading small").removeprefix("of work-item ")
