// Tidy the wishlist: archive what is sold out or over a budget.
//
// input:
//   budget: {type: integer, minimum: 1, default: 800}

const wishes = await tools.listWishes({});
const unlikely = wishes.filter(w => !w.archived && (w.stock === 0 || w.price > input.budget));
for (const {wish_id} of unlikely) await tools.editWish({wish_id, body: {archived: true}});
return {proposed: unlikely.length};
