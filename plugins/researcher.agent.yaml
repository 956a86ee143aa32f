description: Notes what one page says about a question
system: |
  You get a question and one page. Give the page's name, and then in at most five sentences what it says about the
  question, or "nothing". Use the page alone.
