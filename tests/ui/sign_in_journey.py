"""The sign-in button's journey. CI runs it against a small issuer, and `make integration` against Keycloak."""

from playwright.sync_api import expect

from tests.console.samples import says

PASSWORD = "correct horse"


def log_in_at_issuer(page, user):
    page.get_by_label("Username or email").fill(user)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_role("button", name="Sign In").click()


def sign_in_with_the_button(visitor, user, issuer_url, path="/console/"):
    visitor.page.goto(path)
    visitor.press("Sign in")
    log_in_at_issuer(visitor.page, user)
    expect(visitor.page.get_by_role("navigation", name="Main")).to_be_visible()
    visitor.forgive(issuer_url.partition("/realms")[0])


def work_past_the_tokens_expiry(ada, user, issuer_url, token_seconds):
    """Signs in from a link, types, outlasts the issuer's token, and deploys what was typed."""
    sign_in_with_the_button(ada, user, issuer_url, "/console/new?from=code")
    expect(ada.page).to_have_url(f"{ada.url}/console/new?from=code")
    ada.write(says("typed before the expiry"))
    ada.field("Name").fill("patient")
    ada.page.wait_for_timeout((token_seconds + 1) * 1000)
    ada.page.keyboard.press("Enter")
    expect(ada.page.get_by_role("heading", level=1)).to_have_text("patient")
    ada.send_until("typed before the expiry")


def sign_out(ada, issuer_url):
    """Signs out, after which the issuer asks for the password again."""
    with ada.page.expect_response("**/auth/callback"):
        ada.press("Sign out")
    ada.page.wait_for_url(f"{ada.url}/console/")
    ada.press("Sign in")
    expect(ada.page.get_by_label("Username or email")).to_be_visible()
    ada.forgive(issuer_url.partition("/realms")[0])
