fn run(id: i32) {
  let last = clamp(last_keys(id), -2, u.total);
  let is_prompt = u.total == u.fresh;
  let start = select(last + 1 - u.fresh, 0, is_prompt);
  let fits = (last >= 0 || !is_prompt) && last < u.total && start >= 0 && start <= u.held;
  if !fits { fail(); }
  set_starts(id, select(0, start, fits));
  set_ends(id, select(0, last + 1, fits));
}
