from flask import request


def main() -> dict[str, object]:
    items = [{"id": number, "name": f"item-{number}", "tags": ["a", "b"], "price": number / 4} for number in range(100)]
    return {"received": request.get_json(force=True, silent=True), "count": len(items), "items": items}
