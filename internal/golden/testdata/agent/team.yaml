name: lead
model: openai:scripted
api: shop.yaml
skills: skills
builtins: [plan, artifacts]
selection: {budget: 150}
team: clerk
handovers: support
agents:
  clerk:
    description: Does the paperwork
  support:
    description: Handles refunds
    instructions: You are the support desk.
    skills: skills
    builtins: [plan, artifacts]
    selection: {budget: 150}
    team: clerk
