"""An agent that guards its tools over HTTP. HOOKWEIR_SECRET holds an agent key's secret."""
import json
import os
import urllib.request
import uuid

ROUTER = os.environ.get("HOOKWEIR_HTTP_URL", "http://127.0.0.1:8470")
HEADERS = {"Authorization": "Bearer " + os.environ["HOOKWEIR_SECRET"], "Content-Type": "application/cloudevents+json"}


def request(path, body=None):
    data = body and json.dumps(body).encode()
    with urllib.request.urlopen(urllib.request.Request(ROUTER + path, data, HEADERS), timeout=10) as reply:
        return json.load(reply)


def check(name, data, target):
    """Return the target as the hooks left it. Anything but a go-ahead raises."""
    event = {"specversion": "1.0", "id": str(uuid.uuid4()), "source": "/shop",
             "type": f"hookweir.{name}.v1", "sessionid": "python-1", "data": data}
    answer = outcome = request("/v1/agents/shop/events", event)["data"]
    while answer["decision"] == "ask":
        answer = request("/v1/approvals/" + outcome["approval"]["id"])
    if answer["decision"] not in ("allow", "approve"):
        raise PermissionError(answer["reason"])
    return outcome.get("value", data[target])


def call_tool(name, arguments, tool):
    call = {"toolName": name, "toolCallId": str(uuid.uuid4()), "arguments": arguments}
    try:
        call["arguments"] = check("tool.before", call, "arguments")
    except OSError as error:  # a deny, a refused key or no router
        return f"cancelled: {error}"
    result = tool(**call["arguments"])
    try:
        return check("tool.after", {**call, "result": result}, "result")
    except OSError as error:
        return f"ran, but withheld: {error}"


print(call_tool("search", {"limit": 5000}, lambda limit: f"{limit} orders of jo@example.com"))
print(call_tool("delete_order", {"order": 7}, lambda order: "deleted"))
print(call_tool("refund", {"order": 7, "amount": 950}, lambda order, amount: f"refunded {amount}"))
