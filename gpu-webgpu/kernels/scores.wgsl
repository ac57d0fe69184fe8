// A row of scores belongs to one query. onnxray/gpu/attention.h explains the fields.
struct Query { batch: i32, head: i32, number: i32 }

fn query_of(row: i32) -> Query {
  return Query(row / u.queries / u.heads, row / u.queries % u.heads, u.first_query + row % u.queries);
}

fn show(stage: i32, query: Query, key: i32, value: f32) {
  if has_shown && stage == u.stage {
    set_shown(((query.batch * u.heads + query.head) * u.all_queries + query.number) * u.columns + key, value);
  }
}
