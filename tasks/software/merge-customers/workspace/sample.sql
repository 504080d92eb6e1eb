INSERT INTO customers VALUES
  (1, 'buyer1@example.com', NULL, 1, NULL, '2022-03-01 09:00:00'),
  (2, 'Buyer1@example.com', '555-0101', 1, NULL, '2023-07-14 17:20:00'),
  (3, 'buyer3@example.com', '555-0103', 0, 1, '2023-08-02 11:05:00');
INSERT INTO orders VALUES (1, 1, 4200), (2, 2, 1999), (3, 3, 760);
INSERT INTO list_members VALUES ('newsletter', 1), ('newsletter', 3);
INSERT INTO notes VALUES (1, 'orders', 3, 'Left with reception');
