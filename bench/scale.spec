[item]
new = item_new
get = item_get
put = item_put
count = struct item.refs
