// Set price alerts on the wishlist, some percent below today's prices.
//
// input:
//   category: {type: string, enum: [laptops, phones, headphones, accessories], default: laptops}
//   percent: {type: integer, minimum: 1, maximum: 90, default: 10}

let proposed = 0;
for (const wish of await tools.listWishes({})) {
  const alert_at = Math.round(wish.price * (100 - input.percent) / 100);
  if (wish.category !== input.category || wish.archived || wish.alert_at === alert_at) continue;
  await tools.editWish({wish_id: wish.wish_id, body: {alert_at}});
  proposed++;
}
return {proposed};
