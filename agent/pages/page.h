/* page.h: makes one self-contained HTML page of files in web/ and a JSON value. Any thread. */
#ifndef PAGES_PAGE_H
#define PAGES_PAGE_H

#include "base/buffer.h"

struct page {
    /* Names of .css and .js files, NULL-ended. They follow page.css and page.js in this order, and
     * the scripts share one scope. */
    const char *const *parts;
    bool may_fetch; /* It may ask the server that it came from. Nothing else is ever allowed. */
};

/* Appends the page. `data` is any JSON text, and scripts have its value as `data`. If that buffer
 * has failed, so does `out`. */
void page_write(const struct page *page, const struct buffer *data, struct buffer *out);

#endif
