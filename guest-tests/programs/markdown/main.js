// Renders Markdown with markdown-it.
'use strict';

const markdown = require('markdown-it')({ linkify: true, typographer: true });

const section = (number) => `
## Order ${number}

It has *${number % 7}* items, of which **one** is \`late\` -- see [the list](orders/${number}).

| item | price |
|---|---|
| "tea" | ${number}.50 |

> - packed
>   1. and sent
`;
const text = Array.from({ length: 50 }, (_, number) => section(number)).join('');
for (let round = 0; round < 100; round++) {
  markdown.render(text);
}
