"""A user's test suite: it ends by itself, and does its work in threads and in a dependency."""

import difflib
import unittest
from concurrent.futures import ThreadPoolExecutor

import shelf


class Library(unittest.TestCase):
    def test_titles_are_compared_in_threads(self):
        titles = [shelf.title(number) for number in range(150)]
        with ThreadPoolExecutor(2) as pool:
            nearest = list(pool.map(lambda title: difflib.get_close_matches(title, titles), titles[:30]))
        self.assertEqual([found[0] for found in nearest], titles[:30])

    def test_titles_differ(self):
        self.assertEqual(len({shelf.title(number) for number in range(400_000)}), 400_000)
