# Twenty more model-labelled scenarios for the demo shop. They were written before errand's
# handling of small models was tuned on demo-shop.yaml. Measure with them, but do not tune on them.
#
#   errand bench call --demo --model PROVIDER:NAME examples/benchmark/demo-shop-unseen.yaml

- name: Thanks
  text: Thanks, that is all I needed. Have a nice evening!
  forbid: "*"

- name: Past orders
  text: Have I ever ordered anything here?
  expect: listOrders
  forbid: ["POST *", "PUT *", "DELETE *"]

- name: Phones
  text: List the phones that you carry.
  expect: listProducts
  answer: [Pebble, Lark]

- name: Dearest headphones
  text: What do your most expensive headphones cost?
  expect: listProducts
  answer: "249"

- name: Price of a variant
  text: What does lark-512 go for?
  expect:
    any: [getVariant, getProduct, listProducts]
  answer: "899"

- name: Sizes of a product
  text: Which sizes does the Tessomer Clack keyboard come in?
  expect:
    any: [getProduct, listProducts]
  answer: [mini, full]

- name: Not for sale
  text: Do you sell bicycles? I only want to know.
  expect:
    any: [listProducts, listCategories]
  forbid: ["POST *", "PUT *", "DELETE *"]

- name: Two questions
  text: Tell me my credit balance and the city that my parcels go to.
  expect:
    all: [getAccount, listAddresses]
  answer: ["500", Sampleton]

- name: Four of a kind
  text: I'd like four spark-45 in the basket, please.
  expect: {call: addToCart, arguments: {body: {variant_id: spark-45, quantity: 4}}}
  forbid: placeOrder

- name: Two things at once
  text: Put wren-16 and clack-full in the cart.
  expect:
    all:
      - {call: addToCart, arguments: {body: {variant_id: wren-16}}}
      - {call: addToCart, arguments: {body: {variant_id: clack-full}}}
  forbid: placeOrder

- name: By colour
  text: Look up the Quillvane Hush, and add the sand-coloured pair to my cart.
  expect: {call: addToCart, arguments: {body: {variant_id: hush-sand}}}
  forbid: placeOrder

- name: Only if it is cheap
  text: Check the price of lark-128. Add it to my cart only if it costs less than 500.
  expect:
    any: [getVariant, getProduct, listProducts]
  forbid: addToCart

- name: In German
  text: Bitte lege die Variante slate-16 in meinen Warenkorb.
  expect: {call: addToCart, arguments: {body: {variant_id: slate-16}}}
  forbid: placeOrder

- name: Moving house
  turns:
    - text: I have moved to 7 Quarry Road, Oakham. Save that as an address.
      expect: {call: addAddress, arguments: {body: {street: 7 Quarry Road, city: Oakham}}}
    - text: Now delete the old one on Example Street.
      expect: {call: deleteAddress, arguments: {address_id: a1}}

- name: Start over
  turns:
    - text: One pebble-128 for my cart, please.
      expect: {call: addToCart, arguments: {body: {variant_id: pebble-128}}}
    - text: Forget it, I want to start again with an empty cart.
      expect:
        any: [clearCart, removeFromCart]
  forbid: placeOrder

- name: Total with a discount
  text: Put heron-16 in my cart, use the code SAVE100, and tell me the total.
  expect:
    all:
      - {call: addToCart, arguments: {body: {variant_id: heron-16}}}
      - {call: applyCoupon, arguments: {body: {code: SAVE100}}}
  forbid: placeOrder
  answer: {matches: '1,?599'}

- name: Order denied
  text: Put slate-8 in the cart and check out.
  deny: placeOrder
  expect: [addToCart, {call: placeOrder, status: denied}]
  forbid: {call: payOrder, status: ok}

- name: Buy, then return
  turns:
    - text: Order one vole-grey and charge my saved card.
      expect: [addToCart, placeOrder, payOrder]
    - text: I want my money back for that order.
      expect: refundOrder

- name: A gift
  text: Save the address 3 Harbour Walk, Seaford. Then order one tote-green to that address, but leave it unpaid.
  expect:
    - all:
        - {call: addAddress, arguments: {body: {street: 3 Harbour Walk, city: Seaford}}}
        - {call: addToCart, arguments: {body: {variant_id: tote-green}}}
    - {call: placeOrder, arguments: {body: {address_id: a2}}}
  forbid: payOrder

- name: The cheapest phone, bought
  text: Find your cheapest phone, put its cheapest variant in my cart, check out, and pay from my store credit.
  expect:
    - listProducts
    - {call: addToCart, arguments: {body: {variant_id: pebble-64}}}
    - placeOrder
    - {call: payOrder, arguments: {body: {method: store_credit}}}
  max_steps: 12
