<?xml version="1.0" encoding="utf-8"?>
<testsuite name="shop" hostname="runner-1">
  <properties><property name="branch" value="feature/new-ranker"/><property name="commit" value="94b2b8f"/></properties>
  <testcase classname="cart" name="test_add_item" time="1.96"/>
  <testcase classname="cart" name="test_merge_guest_cart" time="0.68"/>
  <testcase classname="cart" name="test_totals" time="0.72"/>
  <testcase classname="export" name="test_csv_header" time="0.28"/>
  <testcase classname="export" name="test_large_file" time="1.72"/>
  <testcase classname="tax" name="test_rounding" time="0.75"/>
  <testcase classname="tax" name="test_reverse_charge" time="1.74"/>
  <testcase classname="search" name="test_ranking" time="0.77"><failure message="AssertionError: expected sku-12 first"/></testcase>
  <testcase classname="search" name="test_typo_tolerance" time="1.73"/>
  <testcase classname="auth" name="test_token_refresh" time="1.36"/>
  <testcase classname="auth" name="test_lockout" time="0.21"><failure message="TimeoutError: account still open after 5 attempts"/></testcase>
  <testcase classname="mail" name="test_digest" time="1.95"/>
  <testcase classname="mail" name="test_unsubscribe" time="1.62"/>
</testsuite>
