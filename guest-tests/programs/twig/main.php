<?php
// Compiles Twig templates, and renders them.

array_map('dl', array_diff(['ctype', 'mbstring'], get_loaded_extensions()));
require 'Twig/autoload.php';

$loader = new Twig\Loader\ArrayLoader([
    'page' => '<h1>{% block title %}{% endblock %}</h1>{% block body %}{% endblock %}',
    'orders' => <<<'END'
        {% extends 'page' %}
        {% block title %}{{ orders|length }} orders{% endblock %}
        {% block body %}
          {% for order in orders|filter(order => order.total > 5)|sort((one, other) => other.total <=> one.total) %}
            <p>{{ loop.index }}. {{ order.name|title }}: {{ order.total|number_format(2) }}</p>
          {% endfor %}
        {% endblock %}
        END,
]);
// With no cache, Twig would run a template through `eval`, whose code cannot be traced.
$twig = new Twig\Environment($loader, ['cache' => '/tmp/twig']);
$orders = array_map(fn (int $number): array => ['name' => "order <$number>", 'total' => $number * 7 % 31], range(1, 20));
for ($round = 0; $round < 40; $round++) {
    $twig->compileSource($loader->getSourceContext('orders'));
    $twig->render('orders', ['orders' => $orders]);
}
