model: openai:scripted
flow:
  states:
    - name: idle
      on: {event: message, to: waiting}
    - name: waiting
      do:
        - set: {topic: "{{text}}"}
        - I will remind you.
      on: {after: 3s, to: remind}
    - name: remind
      do: "Reminder: {{topic}}"
      on: {event: message, to: waiting}
