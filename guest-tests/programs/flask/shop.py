"""A small shop, for gunicorn to serve: one page from a template, and one answer in JSON."""

from __future__ import annotations

from flask import Flask, Response, abort, jsonify, render_template_string, request

PAGE = """
<h1>{{ title | title }}</h1>
<ul>{% for item in items | sort(attribute="price") %}
  <li><a href="{{ url_for('item', number=item.number) }}">{{ item.name }}</a>, {{ item.price }}
{% endfor %}</ul>
"""
ITEMS = [{"number": number, "name": f"<thing {number}>", "price": number * 37 % 100} for number in range(20)]

app = Flask(__name__)


@app.get("/")
def catalogue() -> str:
    return render_template_string(PAGE, title=request.args.get("title", "all things"), items=ITEMS)


@app.get("/items/<int:number>")
def item(number: int) -> Response:
    if number >= len(ITEMS):
        abort(404)
    return jsonify(ITEMS[number])
